/** A provider's documented limits. */
export type Preset =
  | "anthropic"
  | "anthropic-bedrock"
  | "anthropic-vertex"
  | "bedrock-converse"
  | "gemini"
  | "gemini-vertex"
  | "openai"
  | "openai-chat";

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
      manyImages?: number;
      manyMaxSide?: number;
      manyCountsDocuments?: boolean;
      documentTypes?: readonly string[];
      maxDocumentBytes?: number;
      maxFileBytes?: number;
      maxDocuments?: number;
      maxPages?: number;
      pagesCountAsImages?: boolean;
      inlineTextBytes?: number;
      maxRequestBytes?: number;
      reserveBytes?: number;
      dropStep?: number;
    };
