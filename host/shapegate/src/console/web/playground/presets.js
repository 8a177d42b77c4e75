// The playground's examples. Only the model's words are scripted: the proxy judges them.

const schema = `{
  "title": "Review",
  "type": "object",
  "properties": {
    "sentiment": {
      "enum": ["positive", "neutral", "negative"]
    },
    "stars": { "type": "integer", "maximum": 5 },
    "summary": { "type": "string" }
  },
  "required": ["sentiment", "stars", "summary"],
  "additionalProperties": false
}`;

/** @type {Record<string, { title: string, schema: string, answers: string[], fallback?: string }>} */
export const PRESETS = {
  passes: {
    title: "Passes",
    schema,
    answers: ['{"sentiment": "positive", "stars": 5, "summary": "Fast delivery, and it fits."}'],
  },
  mended: {
    title: "Is mended",
    schema,
    answers: [
      'Here is the review:\n```json\n{\n  sentiment: \'POSITIVE\',\n  "stars": "5",\n  "summary": "Fast delivery, and it fits.",\n}\n```',
    ],
  },
  fails: {
    title: "Fails on purpose",
    schema,
    answers: [
      '{"sentiment": "mixed", "stars": 7, "summary": "Good, but late."}',
      '{"sentiment": "mixed", "stars": 7, "summary": "Good but late."}',
      '{"sentiment": "so-so", "stars": 3}',
    ],
    fallback: '{"sentiment": "neutral", "stars": 3, "summary": "Needs a human."}',
  },
};
