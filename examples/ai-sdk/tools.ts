// The host's own tools. They know nothing of Pannier, and return all that they have.

import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { tool } from "ai";
import { z } from "zod";

export const screenshot = tool({
  description: "Take a screenshot of the whole page.",
  inputSchema: z.object({}),
  execute: () => readFile("screenshot.png", "base64"),
  toModelOutput: ({ output }) => ({
    type: "content",
    value: [
      {
        type: "file",
        mediaType: "image/png",
        data: { type: "data", data: output },
      },
    ],
  }),
});

export const build = tool({
  description: "Build the project.",
  inputSchema: z.object({}),
  execute: () =>
    text(spawn("sh", ["-c", "sh build.sh 2>&1; echo exit status $?"]).stdout),
});
