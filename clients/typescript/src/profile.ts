/** A provider's documented limits. */
export type Preset =
  | "anthropic"
  | "anthropic-bedrock"
  | "anthropic-vertex"
  | "bedrock-converse"
  | "gemini"
  | "gemini-vertex"
  | "openai"
  | "openai-chat"
  | "openrouter";

/** What a model takes: a preset, or limits that override a preset's. A limit of 0 is none. */
export type Profile =
  | Preset
  | {
      preset?: Preset;
      api?:
        "anthropic" | "openai" | "openai-chat" | "gemini" | "bedrock-converse";
      imageTypes?: readonly string[];
      animation?: boolean;
      maxImageBytes?: number;
      maxSide?: number;
      maxImages?: number;
      maxPixels?: number;
      maxPatches?: number;
      detail?: string;
      flatten?: boolean;
      keepMetadata?: boolean;
      toolImages?: boolean;
      maxScreenshotSide?: number;
      maxScreenshotPatches?: number;
      manyImages?: number;
      manyMaxSide?: number;
      manyCountsDocuments?: boolean;
      documentTypes?: readonly string[];
      maxDocumentBytes?: number;
      maxFileBytes?: number;
      maxDocuments?: number;
      maxPages?: number;
      pagesCountAsImages?: boolean;
      largeModelPages?: number;
      inlineTextBytes?: number;
      maxRequestBytes?: number;
      reserveBytes?: number;
      dropStep?: number;
      /** Cut old results and media before the request passes this many tokens, by estimate. */
      maxTokens?: number;
      /** Cut when the tools' results that may be cut hold about this many tokens. */
      resultTokens?: number;
      /** How many of the newest results only a hard limit may cut: 10 by default. */
      keepResults?: number;
      /** Tools whose results are never cut. */
      keepTools?: readonly string[];
    };
