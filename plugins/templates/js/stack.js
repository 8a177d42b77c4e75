// `shapegate plugin build` ends a bundle with this function, and with a call that hands it the bundle's source map.

/**
 * Makes stack traces name the files and lines that were written, and not those of the bundle.
 * @param {{ sources: string[], mappings: string }} map
 */
export function traceToSources({ sources, mappings }) {
  const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  // A segment holds the steps from the last one's column, source and line, as base64 numbers of any length.
  const position = [0, 0, 0];
  const origins = mappings.split(";").map((line) => {
    let origin;
    for (const segment of line.split(",")) {
      let [field, value, shift] = [0, 0, 0];
      for (const character of segment) {
        const digit = digits.indexOf(character);
        value |= (digit & 31) << shift;
        shift += 5;
        if (digit & 32) continue;
        if (field < position.length) position[field] += value & 1 ? -(value >> 1) : value >> 1;
        [field, value, shift] = [field + 1, 0, 0];
      }
      if (field > 1) origin ??= `${sources[position[1]]}:${position[2] + 1}`;
    }
    return origin;
  });

  /** @param {{ getFunctionName(): string | null, getLineNumber(): number }} frame */
  const describe = (frame) => `    at ${frame.getFunctionName() ?? "<anonymous>"} (${origins[frame.getLineNumber() - 1] ?? "native"})\n`;
  /** @type {(error: unknown, frames: Parameters<typeof describe>[0][]) => string} */
  const prepareStackTrace = (_, frames) => frames.map(describe).join("");
  Object.assign(Error, { prepareStackTrace });
}
