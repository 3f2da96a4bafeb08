// A tool-calling host on Vercel's AI SDK. Its log holds the SDK's own messages, with
// references in place of images and long output. ../model/README.md says how to run it.
//
//   node host.ts QUESTION [PHOTO]

import { appendFile, mkdir, readFile } from "node:fs/promises";
import { anthropic } from "@ai-sdk/anthropic";
import {
  generateText,
  isStepCount,
  type ModelMessage,
  type UserContent,
} from "ai";
import { Pannier } from "pannier";
import { pannierTools, restoringStep } from "pannier/ai-sdk";
import { build, screenshot } from "./tools.ts";

const log = "history/demo.jsonl";
const pannier = new Pannier("demo");

async function append(messages: ModelMessage[]): Promise<void> {
  const stowed = await pannier.stow(messages);
  await appendFile(log, stowed.map((m) => JSON.stringify(m) + "\n").join(""));
}

async function readLog(): Promise<ModelMessage[]> {
  const lines = (await readFile(log, "utf8")).trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line) as ModelMessage);
}

const [question, photo] = process.argv.slice(2);
if (!question) throw new Error("Usage: node host.ts QUESTION [PHOTO]");
const content: UserContent = [{ type: "text", text: question }];
if (photo) {
  content.push({
    type: "file",
    mediaType: "image",
    data: await readFile(photo),
  });
}
await mkdir("history", { recursive: true });
await append([{ role: "user", content }]);

const result = await generateText({
  model: anthropic("claude-sonnet-5-5"),
  messages: await readLog(),
  tools: { screenshot, build, ...(await pannierTools(pannier)) },
  // When old results pile up, they are cut to notes, which the model can follow with its tools.
  prepareStep: restoringStep(pannier, {
    preset: "anthropic",
    maxTokens: 150_000,
    resultTokens: 20_000,
  }),
  stopWhen: isStepCount(20),
});

for (const step of result.steps) {
  await append(step.response.messages);
  for (const call of step.toolCalls)
    console.log(call.toolName, JSON.stringify(call.input));
}
console.log(result.text);
