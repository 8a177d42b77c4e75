declare module "shapegate:plugin/host@1.1.0" {
  const host: {
    violations(): { path: string; code: string; message: string }[];
    schemasAt(path: string): string[];
    sourceText(): string;
    conversation(): string;
    lookup(table: string, key: string): string | null | undefined;
    context(): string;
    log(message: string): void;
  };
  export default host;
}
