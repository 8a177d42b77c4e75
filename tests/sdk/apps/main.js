// Runs one app for each line of input. It prints a line for each thing seen, then `null`.
import { createInterface } from "node:readline";
import { note } from "./app.js";
import ai from "./with_ai.js";
import anthropic from "./with_anthropic.js";
import openai from "./with_openai.js";

const apps = { ...ai, ...anthropic, ...openai };

for await (const line of createInterface({ input: process.stdin })) {
  const ask = JSON.parse(line);
  try {
    await apps[ask.app](ask);
  } catch (error) {
    note({ errors: [`${error.constructor.name}: ${error.message}`] });
  }
  note(null);
}
