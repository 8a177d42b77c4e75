// Uses npm packages: dayjs and its plugin are UMD, and validator is CommonJS.

import dayjs from "dayjs";
import customParseFormat from "dayjs/plugin/customParseFormat";
import { isEmail } from "validator";
import { edit, violation } from "./shapegate/index.js";

dayjs.extend(customParseFormat);

export function* evaluate({ email, issued }) {
  if (!isEmail(email)) yield violation("/email", "not-an-email", "give a whole address");
  const due = dayjs(issued, "DD.MM.YYYY", true).add(30, "day");
  if (due.isValid()) yield edit("/due", "due-date", due.format("YYYY-MM-DD"));
}
