// What the Node apps share. `Ask` and the fields of `note` are described in app.py.
import { z } from "zod";

export const KEY = "test-key";
export const TOOL = "submit";
export const USER = { role: "user", content: "Classify this review: 鞋底开胶了" };

export const Review = z.object({
  category: z.enum(["quality", "delivery", "service"]),
  score: z.number().min(-1).max(1),
  summary: z.string().max(60),
});
export const TYPES = { Review, Reviews: z.object({ items: z.array(Review) }) };

export const note = (news) => process.stdout.write(`${JSON.stringify(news)}\n`);

/** Shows the wire without changing what the SDK reads. */
export async function tappedFetch(url, options) {
  const response = await fetch(url, options);
  note({ status: response.status, headers: Object.fromEntries(response.headers) });
  const decoder = new TextDecoder();
  const tap = new TransformStream({
    transform(chunk, controller) {
      note({ wire: decoder.decode(chunk, { stream: true }) });
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(tap), response);
}
