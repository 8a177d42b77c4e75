// Uses every part of the JavaScript helper. The cases are in probe.json.

import * as host from "./shapegate/index.js";
import { Failure, edit, remove, violation } from "./shapegate/index.js";

export const description = { stages: ["repair", "check"] };
let calls = 0;

export function vet(settings) {
  if (settings.bad) throw new Failure("bad settings");
}

export function evaluate(answer) {
  calls += 1;
  switch (answer.do) {
    case "echo":
      return [edit("/a", "echo", answer.with), remove("/b", "gone"), violation("/c", "seen", "wrong")];
    case "ask":
      return [edit("", "asked", [host.violations()[0].code, host.schemasAt("/n")[0].type, host.sourceText(), host.context().model])];
    case "recall": {
      const { turns, calls: [call], other_calls: [other], has_hidden_turns: hidden } = host.conversation();
      return [edit("", "recalled", [turns[0].role, call.arguments, call.result.json, other.tool, hidden])];
    }
    case "look":
      return [edit("", "found", [host.lookup(answer.with, "物"), host.lookup(answer.with, "absent")])];
    case "count":
      return [edit("", "calls", calls)];
    case "fail":
      throw new Failure("no rate");
    case "throw":
      throw new RangeError(answer.with);
    case "stray":
      return answer.with;
    case "nan":
      return [edit("", "nan", NaN)];
    case "loop":
      for (;;);
  }
  console.log("hello");
}
