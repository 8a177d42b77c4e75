// What an empty page shows before the first exchange.

import { h } from "./dom.js";
import { code, empty, link, sample } from "./parts.js";

/** @import { Status } from "./api.js" */

const REQUEST = {
  model: "MODEL",
  messages: [{ role: "user", content: "Name a colour, as JSON." }],
  response_format: { type: "json_object" },
};

/** @param {Status} status */
export function firstSteps({ listen, tls, upstreams }) {
  const proxy = `${tls ? "https" : "http"}://${listen.replace(/^(0\.0\.0\.0|\[::\])/, location.hostname)}`;
  const names = upstreams.map(({ name }) => name);
  const base = names.includes("default") ? proxy : `${proxy}/upstreams/${names[0]}`;
  const curl = [
    `curl -i '${base}/v1/chat/completions'`,
    `-H "authorization: Bearer $API_KEY" -H 'content-type: application/json'`,
    `-d '${JSON.stringify(REQUEST)}'`,
  ];
  return h(
    "section",
    { class: "card first-steps" },
    empty(
      "Waiting for an exchange",
      ["The proxy listens at ", code(proxy), ". Give an app that address in place of its provider's, "],
      ["and send a request that has a schema or tools. To look around first, run ", code("shapegate demo")],
      [" or open the ", h("a", { href: link("playground") }, "playground"), "."],
    ),
    sample("For an upstream that speaks OpenAI Chat, with your model and key", curl.join(" \\\n  ")),
  );
}
