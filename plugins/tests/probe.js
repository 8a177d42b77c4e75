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
