// Reads a list of strings. For each string type of Zod 3 and 4, prints its schema and the strings that it accepts.
import { json } from "node:stream/consumers";
import { zodSchema } from "ai";
import { zodResponseFormat } from "openai/helpers/zod";
import { z as z3 } from "zod/v3";
import { z as z4 } from "zod/v4";

const patterns = [
  ...["^\\w+$", "^\\W+$", "^[\\w-.]+$", "^[\\w+--]+$", "^[^]*$", "^[^\\0]*$", "^{{.*}}$", "^[a-z[]+$", "\\bcat\\b"],
  ...["^[\\u4e00-\\u9fa5]+$", "^\\uD83D\\uDE00$", "^(?<x>..)\\k<x>$", "^(a)?b\\1$", "^\\S+\\s\\S+$", "^[a&&b]+$"],
].map((source) => new RegExp(source));
patterns.push(/^\p{L}+$/u, /^\p{Script=Han}+$/u, /^[\u{1F600}-\u{1F64F}]$/u);

const named = (names, make) => names.split(" ").map((name) => [name, make(name)]);

const inBoth = (z) => [
  ...named("email url uuid emoji nanoid cuid cuid2 ulid base64 base64url jwt", (name) => z.string()[name]()),
  ...named("date time datetime duration", (name) => z.string()[name]()),
  ["datetime offset local", z.string().datetime({ offset: true, local: true })],
  ["datetime offset", z.string().datetime({ offset: true })],
  ["startsWith", z.string().startsWith("é-")],
  ["endsWith", z.string().endsWith(".c")],
  ["includes", z.string().includes("[")],
  ...patterns.map((pattern) => [pattern.source, z.string().regex(pattern)]),
];
const inZod3 = [...inBoth(z3), ...named("ip cidr", (name) => z3.string()[name]())];
const inZod4 = [
  ...inBoth(z4),
  ...named("guid uuidv4 uuidv7 httpUrl hostname xid ksuid hex e164 mac", (name) => z4[name]()),
  ...named("ipv4 ipv6 cidrv4 cidrv6 creditCard currencyCode iban", (name) => z4[name]()),
  ...named("lowercase uppercase", (name) => z4.string()[name]()),
  ["hash", z4.hash("md5")],
  ["templateLiteral", z4.templateLiteral([z4.number(), z4.enum(["d", "e3"])])],
];

const writers = [
  ["zod 3 by openai", z3, inZod3, (type) => zodResponseFormat(type, "answer").json_schema.schema],
  ["zod 3 by ai", z3, inZod3, (type) => zodSchema(type).jsonSchema],
  ["zod 4", z4, inZod4, (type) => z4.toJSONSchema(type)],
  ["zod 4 by ai", z4, inZod4, (type) => zodSchema(type).jsonSchema],
];

const strings = await json(process.stdin);
for (const [writer, z, types, write] of writers) {
  for (const [name, type] of types) {
    const schema = await write(z.object({ values: z.array(type.nullable()) }));
    const accepted = [null, ...strings.filter((text) => type.safeParse(text).success)];
    console.log(JSON.stringify({ name: `${writer} ${name}`, schema, accepted }));
  }
}
