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

const plain = { contract: null, schema, fallback: "", source: "" };

/** @type {Record<string, import("./api.js").Input>} */
export const PRESETS = {
  passes: {
    ...plain,
    answers: ['{"sentiment": "positive", "stars": 5, "summary": "Fast delivery, and it fits."}'],
  },
  mended: {
    ...plain,
    answers: [
      'Here is the review:\n```json\n{\n  sentiment: \'POSITIVE\',\n  "stars": "5",\n  "summary": "Fast delivery, and it fits.",\n}\n```',
    ],
  },
  fails: {
    ...plain,
    answers: [
      '{"sentiment": "mixed", "stars": 7, "summary": "Good, but late."}',
      '{"sentiment": "mixed", "stars": 7, "summary": "Good but late."}',
      '{"sentiment": "so-so", "stars": 3}',
    ],
    fallback: '{"sentiment": "neutral", "stars": 3, "summary": "Needs a human."}',
  },
};
