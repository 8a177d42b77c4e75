import Anthropic from "@anthropic-ai/sdk";
import { zodOutputFormat } from "@anthropic-ai/sdk/helpers/zod";
import { z } from "zod";
import { KEY, note, Review, tappedFetch, TOOL, TYPES, USER } from "./app.js";

const client = ({ url }) => new Anthropic({ baseURL: url, apiKey: KEY, fetch: tappedFetch });

const requestFor = ({ output, tool, extra }) => ({
  model: "claude",
  max_tokens: 2000,
  messages: [USER],
  ...(output && { output_config: { format: zodOutputFormat(TYPES[output]) } }),
  ...(tool && { tools: [{ name: TOOL, input_schema: z.toJSONSchema(Review) }] }),
  ...(tool === "forced" && { tool_choice: { type: "tool", name: TOOL } }),
  ...extra,
});

const noteWords = (block) => note({ text: block?.text, reasoning: block?.thinking });

function noteMessage(ask, { content, parsed_output, usage }) {
  if (!ask.streamed) content.forEach(noteWords);
  const calls = content.filter((block) => block.type === "tool_use");
  const results = calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "saved" }));
  note({
    parsed: parsed_output,
    calls: calls.map((call) => call.input),
    output_tokens: usage.output_tokens,
    next_turn: { messages: [USER, { role: "assistant", content }, { role: "user", content: results }] },
  });
}

async function messages(ask) {
  const reply = await client(ask).messages.create({ ...requestFor(ask), stream: ask.streamed });
  if (!ask.streamed) return noteMessage(ask, reply);
  const texts = {};
  for await (const { index, delta, usage } of reply) {
    noteWords(delta);
    note({ output_tokens: usage?.output_tokens });
    if (delta?.type === "input_json_delta") texts[index] = (texts[index] ?? "") + delta.partial_json;
  }
  note({ calls: Object.values(texts).map((text) => JSON.parse(text)) });
}

async function messagesHelper(ask) {
  const [{ messages }, request] = [client(ask), requestFor(ask)];
  if (!ask.streamed) return noteMessage(ask, await messages.parse(request));
  const stream = messages.stream(request).on("streamEvent", ({ delta }) => noteWords(delta));
  noteMessage(ask, await stream.finalMessage());
}

export default { messages, "messages-helper": messagesHelper };
