declare module "shapegate:plugin/host@1.0.0" {
  const host: {
    violations(): { path: string; code: string; message: string }[];
    schemasAt(path: string): string[];
    sourceText(): string;
    context(): string;
    log(message: string): void;
  };
  export default host;
}
