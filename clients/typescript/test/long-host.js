// A host for talkAtLength in integration/clients, which says what it does. Its first
// argument is "fetch" for Anthropic's own SDK, or "ai-sdk".

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createAnthropic } from "@ai-sdk/anthropic";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, jsonSchema } from "ai";
import { Pannier, restoringFetch } from "pannier";
import { restoringStep } from "pannier/ai-sdk";

const [first, end, profile] = process.argv
  .slice(3)
  .map((text) => JSON.parse(text));
const pannier = new Pannier("long", {
  tenant: process.env.TENANT,
  onChange: ({ action }) => action === "recovered" && console.log(action),
});
const model = "claude-sonnet-5-5";
const schema = { type: "object" };

const sdks = {
  fetch: {
    file: (media_type, data) => ({
      type: media_type === "image/png" ? "image" : "document",
      source: { type: "base64", media_type, data },
    }),
    result: ({ id }, content) => ({
      role: "user",
      content: [{ type: "tool_result", tool_use_id: id, content }],
    }),
    async ask(messages) {
      const client = new Anthropic({ fetch: restoringFetch(pannier, profile) });
      const tools = [{ name: "screenshot", input_schema: schema }];
      const { content } = await client.messages.create({
        model,
        max_tokens: 99,
        tools,
        messages,
      });
      return [{ role: "assistant", content }];
    },
  },
  "ai-sdk": {
    file: (mediaType, data) => ({
      type: "file",
      mediaType,
      data: { type: "data", data },
    }),
    result: ({ toolCallId, toolName }, value) => ({
      role: "tool",
      content: [
        {
          type: "tool-result",
          toolCallId,
          toolName,
          output: { type: "content", value },
        },
      ],
    }),
    async ask(messages) {
      const baseURL = `${process.env.ANTHROPIC_BASE_URL}/v1`;
      const { responseMessages } = await generateText({
        model: createAnthropic({ baseURL })(model),
        tools: { screenshot: { inputSchema: jsonSchema(schema) } },
        // The SDK's own check of each message would take most of the test's time.
        prompt: "The step has the messages.",
        prepareStep: (step) =>
          restoringStep(pannier, profile)({ ...step, messages }),
      });
      return responseMessages;
    },
  },
};

const { file, result, ask } = sdks[process.argv[2]];
const messages = first ? JSON.parse(readFileSync("log.json")) : [];
for (let n = first; n < end; n++) {
  const content = [file("image/png", readFileSync(`${n}.png`, "base64"))];
  if (existsSync(`${n}.pdf`))
    content.push(file("application/pdf", readFileSync(`${n}.pdf`, "base64")));
  const added =
    n % 2
      ? result(messages.at(-1).content.at(-1), content)
      : {
          role: "user",
          content: [...content, { type: "text", text: "Look again." }],
        };
  messages.push(await pannier.stow(added));
  messages.push(...(await ask(messages)));
}
writeFileSync("log.json", JSON.stringify(messages));
