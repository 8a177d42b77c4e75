import OpenAI from "openai";
import { zodFunction, zodResponseFormat, zodResponsesFunction, zodTextFormat } from "openai/helpers/zod";
import { KEY, note, Review, tappedFetch, TOOL, TYPES, USER } from "./app.js";

const client = ({ url }) => new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY, fetch: tappedFetch });

const chatRequest = ({ streamed, output, tool, extra }) => ({
  model: "gpt",
  messages: [USER],
  ...(streamed && { stream_options: { include_usage: true } }),
  ...(output && { response_format: zodResponseFormat(TYPES[output], output) }),
  ...(tool && { tools: [zodFunction({ name: TOOL, parameters: Review })] }),
  ...(tool === "forced" && { tool_choice: { type: "function", function: { name: TOOL } } }),
  ...extra,
});

const noteWords = (message) => note({ text: message?.content || message?.refusal, reasoning: message?.reasoning_content });

function noteCompletion({ choices: [{ message }], usage }) {
  const calls = message.tool_calls ?? [];
  const results = calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "saved" }));
  note({
    parsed: message.parsed,
    calls: calls.map((call) => JSON.parse(call.function.arguments)),
    output_tokens: usage.completion_tokens,
    next_turn: { messages: [USER, message, ...results] },
  });
}

async function chat(ask) {
  const reply = await client(ask).chat.completions.create({ ...chatRequest(ask), stream: ask.streamed });
  if (!ask.streamed) {
    noteWords(reply.choices[0].message);
    return noteCompletion(reply);
  }
  const texts = [];
  for await (const { choices, usage } of reply) {
    noteWords(choices[0]?.delta);
    note({ output_tokens: usage?.completion_tokens });
    for (const call of choices[0]?.delta.tool_calls ?? []) {
      texts[call.index] = (texts[call.index] ?? "") + (call.function.arguments ?? "");
    }
  }
  note({ calls: texts.map((text) => JSON.parse(text)) });
}

async function chatHelper(ask) {
  const { completions } = client(ask).chat;
  if (!ask.streamed) {
    const completion = await completions.parse(chatRequest(ask));
    noteWords(completion.choices[0].message);
    return noteCompletion(completion);
  }
  const stream = completions
    .stream(chatRequest(ask))
    .on("chunk", ({ choices }) => noteWords(choices[0]?.delta))
    .on("content.delta", ({ parsed }) => parsed && note({ partials: [parsed] }));
  noteCompletion(await stream.finalChatCompletion());
}

const responsesRequest = ({ output, tool, extra }) => ({
  model: "gpt",
  input: [USER],
  ...(output && { text: { format: zodTextFormat(TYPES[output], output) } }),
  ...(tool && { tools: [zodResponsesFunction({ name: TOOL, parameters: Review })] }),
  ...(tool === "forced" && { tool_choice: { type: "function", name: TOOL } }),
  ...extra,
});

function noteEvent({ type, delta }) {
  if (type === "response.output_text.delta" || type === "response.refusal.delta") note({ text: delta });
  if (type === "response.reasoning_summary_text.delta") note({ reasoning: delta });
}

function noteResponse(ask, { id, output, output_parsed, usage }) {
  for (const { content, summary } of ask.streamed ? [] : output) {
    note({ text: content?.map((part) => part.text ?? part.refusal).join(""), reasoning: summary?.[0].text });
  }
  const calls = output.filter((item) => item.type === "function_call");
  const results = calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: "saved" }));
  const replayed = { input: [USER, ...output, ...results] };
  note({
    parsed: output_parsed,
    calls: calls.map((call) => JSON.parse(call.arguments)),
    output_tokens: usage.output_tokens,
    next_turn: ask.extra?.store === false ? replayed : { previous_response_id: id, input: results },
  });
}

async function responses(ask) {
  const reply = await client(ask).responses.create({ ...responsesRequest(ask), stream: ask.streamed });
  if (!ask.streamed) return noteResponse(ask, reply);
  for await (const event of reply) {
    noteEvent(event);
    if (event.response?.usage) noteResponse(ask, event.response);
  }
}

async function responsesHelper(ask) {
  const [{ responses }, request] = [client(ask), responsesRequest(ask)];
  const reply = ask.streamed ? responses.stream(request).on("event", noteEvent).finalResponse() : responses.parse(request);
  noteResponse(ask, await reply);
}

export default { chat, "chat-helper": chatHelper, responses, "responses-helper": responsesHelper };
