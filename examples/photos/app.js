// Audits the product photo that is named on the command line.
import { readFile } from "node:fs/promises";
import { openai } from "@ai-sdk/openai";
import { generateText, Output } from "ai";
import { z } from "zod";

const Audit = z.object({
  background: z.enum(["white", "plain", "cluttered"]),
  coverage: z.number().min(0).max(1).describe("The share of the frame that the product fills"),
  problems: z.array(z.enum(["blur", "watermark", "cropped", "dark"])),
});

const [photo] = process.argv.slice(2);
if (!photo) throw new Error("usage: node app.js PHOTO");

const { output } = await generateText({
  model: openai("gpt-6-luna"),
  output: Output.object({ name: "Audit", schema: Audit }),
  messages: [
    {
      role: "user",
      content: [
        { type: "text", text: "Audit this photo for a shop listing." },
        { type: "file", mediaType: "image", data: await readFile(photo) },
      ],
    },
  ],
});
console.log(JSON.stringify(output));
