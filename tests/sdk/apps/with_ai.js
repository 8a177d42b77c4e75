// Vercel's AI SDK, with each of its providers.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, Output, streamText } from "ai";
import { KEY, note, Review, tappedFetch, TOOL, TYPES, USER } from "./app.js";

globalThis.AI_SDK_LOG_WARNINGS = false;

const requestFor = (model, { output, tool, extra }) => ({
  model,
  messages: [USER],
  ...(output && { output: Output.object({ schema: TYPES[output], name: output }) }),
  ...(tool && { tools: { [TOOL]: { inputSchema: Review, execute: () => "saved" } } }),
  ...(tool === "forced" && { toolChoice: { type: "tool", toolName: TOOL } }),
  ...extra,
});

async function stream(request) {
  const result = streamText({ ...request, onError: () => {} });
  const words = async () => {
    for await (const { type, text, error } of result.fullStream) {
      if (type === "text-delta") note({ text });
      if (type === "reasoning-delta") note({ reasoning: text });
      // This SDK reports an error as a part of its stream.
      if (type === "error") note({ errors: [`error part: ${error.message}`] });
    }
  };
  const partials = async () => {
    for await (const partial of request.output ? result.partialOutputStream : []) note({ partials: [partial] });
  };
  const failure = (await Promise.allSettled([words(), partials()])).find(({ reason }) => reason);
  if (failure) throw failure.reason;
  return result;
}

const app = (modelAt) => async (ask) => {
  const model = modelAt((path) => ({ baseURL: ask.url + path, apiKey: KEY, fetch: tappedFetch }));
  const request = requestFor(model, ask);
  const result = await (ask.streamed ? stream(request) : generateText(request));
  if (!ask.streamed) note({ text: result.text, reasoning: result.reasoningText });
  note({
    calls: (await result.toolCalls).map((call) => call.input),
    output_tokens: (await result.usage).outputTokens,
    next_turn: { messages: [USER, ...(await result.response).messages] },
  });
  if (ask.output) note({ parsed: await result.output });
};

export default {
  "ai-chat": app((at) => createOpenAI(at("/v1")).chat("gpt-5")),
  "ai-responses": app((at) => createOpenAI(at("/v1")).responses("gpt-5")),
  "ai-anthropic": app((at) => createAnthropic(at("/v1"))("claude-sonnet-5")),
  "ai-google": app((at) => createGoogleGenerativeAI(at("/v1beta"))("gemini-3-flash-preview")),
};
