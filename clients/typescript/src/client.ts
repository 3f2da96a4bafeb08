import { Connection, parseReply, type Call, type Route } from "./connection.js";
import { withDefaults, type Settings } from "./credentials.js";
import { fromUtf8 } from "./encoding.js";
import { namespace, tenant, tenantIn } from "./ids.js";
import { itemId, itemPath, reference, type Ref } from "./items.js";
import { keep } from "./keep.js";
import type {
  AdoptOptions,
  AttachOptions,
  CallOptions,
  ClientOptions,
  LinkOptions,
  OffloadOptions,
  RestoreOptions,
  SessionOptions,
  StowOptions,
  ToolsOptions,
} from "./options.js";
import type { Profile } from "./profile.js";
import type {
  Adopted,
  Attachment,
  Change,
  Erased,
  Link,
  Listed,
  Offloaded,
  Tool,
  ToolResult,
  Usage,
} from "./replies.js";
import { splitReport, warnUnlessRoutine } from "./report.js";
import type { Right } from "./token.js";
import { sendChunks } from "./upload.js";

/**
 * A client that acts as one session of one tenant. It is cheap to make.
 *
 * Where a method takes an item, that is an attachment's id, an attachment://
 * reference or a spill:// locator.
 */
export class Pannier {
  readonly #session: string;
  readonly #options: Settings;
  readonly #service: Connection;
  /** @internal The client's `onChange`, through which the adapters report too. */
  readonly report: (change: Change) => void;

  constructor(session: string, options: ClientOptions = {}) {
    this.#session = session;
    this.#options = withDefaults(options);
    this.#service = new Connection(session, this.#options);
    this.report = options.onChange ?? warnUnlessRoutine;
  }

  /** Returns a client for another session. It keeps this one's settings and tenant, but not its ancestors. */
  forSession(session: string, options: SessionOptions = {}): Pannier {
    if (typeof this.#options.token === "string" && !options.token) {
      throw new TypeError(
        "A token is for one session, so pass the other session's token.",
      );
    }
    return new Pannier(session, {
      ...this.#options,
      ...("tenant" in options && { tenant: tenantIn(options) }),
      traceparent: options.traceparent ?? this.#options.traceparent,
      ancestors: options.ancestors,
      token: options.token ?? this.#options.token,
    });
  }

  /**
   * Replaces inline media and long tool results with references. Call it on what
   * goes into the log: a message, a list of them or a request, in any SDK's format.
   * If the store is down, what it could not take stays inline, and is reported.
   *
   * JSON text or bytes come back in the same form, with all else unchanged. Any
   * other value passes through JSON, in which the bytes inside it are base64.
   */
  stow(document: string, options?: StowOptions): Promise<string>;
  stow(document: Uint8Array, options?: StowOptions): Promise<Uint8Array>;
  stow<T extends object>(document: T, options?: StowOptions): Promise<T>;
  stow(
    document: string | object,
    { keepText, keepTools, keepCalls, threshold, ...call }: StowOptions = {},
  ): Promise<unknown> {
    const query = { keepText, keepTools, keepCalls, threshold };
    return this.#edit("POST /v1/stow", ["write"], document, { ...call, query });
  }

  /**
   * Puts a stowed document's media back, and renews what it refers to. With a
   * profile, the media is fitted to that model. It takes the same forms as `stow`.
   */
  restore(
    document: string,
    profile?: Profile,
    options?: RestoreOptions,
  ): Promise<string>;
  restore(
    document: Uint8Array,
    profile?: Profile,
    options?: RestoreOptions,
  ): Promise<Uint8Array>;
  restore<T extends object>(
    document: T,
    profile?: Profile,
    options?: RestoreOptions,
  ): Promise<T>;
  restore(
    document: string | object,
    profile?: Profile,
    { allowMissing, ...call }: RestoreOptions = {},
  ): Promise<unknown> {
    const text =
      typeof profile === "object" ? JSON.stringify(profile) : profile;
    return this.#edit("POST /v1/restore", rightsToRestore(profile), document, {
      ...call,
      query: { profile: text, allowMissing },
    });
  }

  /** Sends a document to be stowed or restored, and returns the result in the same form. */
  async #edit(
    route: Route,
    rights: Right[],
    json: string | object,
    call: Call,
  ): Promise<unknown> {
    const query = { ...call.query, report: true };
    const [changes, edited] = splitReport(
      await this.#service.bytes(route, rights, { ...call, query, json }),
    );
    for (const change of changes) this.report(change);
    if (json instanceof Uint8Array) return edited;
    return typeof json === "string" ? fromUtf8(edited) : parseReply(edited);
  }

  /**
   * Saves a tool's output if it is long. Give the model the reply's `preview`.
   * A stream, web or Node's, is sent as it is read, and so is not retried.
   */
  offload(
    output: string | Uint8Array | Blob | AsyncIterable<Uint8Array | string>,
    { always, charset, ...call }: OffloadOptions = {},
  ): Promise<Offloaded> {
    const query = { threshold: !always, charset };
    const send = (body: NonNullable<Call["body"]>): Promise<Offloaded> =>
      this.#service.json("POST /v1/spills", ["write"], {
        ...call,
        query,
        body,
      });
    return typeof output === "object" && Symbol.asyncIterator in output
      ? sendChunks(output, send)
      : send(output);
  }

  /** Validates and stores files, all or none. A File gives its name, and a Blob's type must be true. */
  async attach(
    files: readonly (Blob | Uint8Array)[],
    { charset, shared, ...call }: AttachOptions = {},
  ): Promise<Attachment[]> {
    const body = new FormData();
    for (const file of files)
      body.append("file", file instanceof Blob ? file : new Blob([file]));
    const stored = await this.#service.json<{ name: string; ref: Ref }[]>(
      "POST /v1/attachments",
      ["write"],
      { ...call, query: { charset, shared }, body },
    );
    return stored.map(({ name, ref }) => ({
      ...ref,
      name,
      reference: reference(ref),
    }));
  }

  /** Returns all of an item's bytes, verified. */
  async read(item: string, call?: CallOptions): Promise<Uint8Array> {
    return this.#service.bytes(`GET ${itemPath(item)}`, ["read"], call);
  }

  /** Signs a short-lived link to an attachment, which a browser can open without a token. */
  async link(item: string, options?: LinkOptions): Promise<Link> {
    const [link] = (await this.links([item], options)) as [Link];
    return link;
  }

  /** Signs links to as many as 1,000 attachments with one request, and keeps their order. */
  async links(
    items: Iterable<string>,
    { maxSide, ttlSeconds, original, name, ...call }: LinkOptions = {},
  ): Promise<Link[]> {
    const options = { maxSide, ttlSeconds, original, name };
    const json = Array.from(items, (item) => ({
      id: itemId(item),
      ...options,
    }));
    const signed = await this.#service.json<
      { url?: string; path: string; expires: string }[]
    >("POST /v1/links", ["read"], { ...call, json });
    return signed.map(({ url, path, expires }) => ({
      url: url ?? this.#options.url + path,
      path,
      expires: new Date(expires),
    }));
  }

  /** Renews items so that they do not expire. It renews all that it can, and its error lists the rest. */
  keep(items: Iterable<string>, call?: CallOptions): Promise<void> {
    return keep(this.#service, items, call);
  }

  /**
   * Gives the session its own copy of all that a document or any text names. The
   * error lists any item that failed, and all the others were adopted.
   */
  adopt(document: string | object, options?: AdoptOptions): Promise<Adopted> {
    const call = { ...options, json: document };
    return this.#service.json("POST /v1/adopt", ["read", "write"], call);
  }

  /** Lists the session's own attachments, newest first. */
  async attachments(call?: CallOptions): Promise<Listed[]> {
    const listed = await this.#service.json<
      { id: string; bytes: number; saved: string }[]
    >("GET /v1/attachments", ["read"], call);
    return listed.map(({ id, bytes, saved }) => ({
      item: id,
      bytes,
      saved: new Date(saved),
    }));
  }

  /** Lists the spills of the session and its ancestors, newest first. */
  async spills(call?: CallOptions): Promise<Listed[]> {
    const listed = await this.#service.json<
      { locator: string; storedBytes: number; saved: string }[]
    >("GET /v1/spills", ["read"], call);
    return listed.map(({ locator, storedBytes, saved }) => ({
      item: locator,
      bytes: storedBytes,
      saved: new Date(saved),
    }));
  }

  /** Streams a ZIP file of the session's content, as ordinary files with an index. If it breaks off, the stream fails. */
  async export(call?: CallOptions): Promise<ReadableStream<Uint8Array>> {
    const path = `/v1/sessions/${await namespace(this.#session)}`;
    return this.#service.stream(`GET ${path}/export`, ["read"], call);
  }

  /** Streams a ZIP file of all the tenant's content. */
  async exportTenant(call?: CallOptions): Promise<ReadableStream<Uint8Array>> {
    const path = `/v1/tenants/${await tenant(tenantIn(this.#options))}`;
    return this.#service.stream(`GET ${path}/export`, ["export-tenant"], call);
  }

  /** Erases one of the session's spills, or an attachment for all the tenant's sessions. */
  async erase(item: string, call?: CallOptions): Promise<Erased> {
    return this.#service.json(`DELETE ${itemPath(item)}`, ["erase"], call);
  }

  /** Erases the session's spills and attachments. What another session holds stays. */
  async eraseSession(call?: CallOptions): Promise<Erased> {
    const path = `/v1/sessions/${await namespace(this.#session)}`;
    return this.#service.json(`DELETE ${path}`, ["erase"], call);
  }

  /** Erases all that the tenant has, in every session. */
  async eraseTenant(call?: CallOptions): Promise<Erased> {
    const path = `/v1/tenants/${await tenant(tenantIn(this.#options))}`;
    return this.#service.json(`DELETE ${path}`, ["erase-tenant"], call);
  }

  /** Counts the tenant's objects and stored bytes. */
  usage(call?: CallOptions): Promise<Usage> {
    return this.#service.json("GET /v1/usage", ["read"], call);
  }

  /** Lists the tools with which a model reads what was stowed. They are the same for every session. */
  tools({ strict, ...call }: ToolsOptions = {}): Promise<Tool[]> {
    const query = { strict };
    return this.#service.json("GET /v1/tools", ["read"], { ...call, query });
  }

  /** Runs a model's call, whose input is an object or JSON text. A bad call gives a result for the model, not an error. */
  callTool(
    name: string,
    input: unknown,
    call?: CallOptions,
  ): Promise<ToolResult> {
    const route = `POST /v1/tools/${encodeURIComponent(name)}` as const;
    return this.#service.json(route, ["read"], { ...call, json: input });
  }
}

/** A profile that limits tokens also needs the right to write, since the results that it cuts are saved. */
function rightsToRestore(profile: Profile | undefined): Right[] {
  const cuts =
    typeof profile === "object" &&
    ("maxTokens" in profile || "resultTokens" in profile);
  return cuts ? ["read", "write"] : ["read"];
}
