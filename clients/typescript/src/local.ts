/**
 * Starts a private service, for a host on a laptop. This is the only entry point
 * that needs Node's own modules.
 *
 * @module
 */

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Pannier } from "./client.js";
import { PannierError } from "./errors.js";
import type { ClientOptions } from "./options.js";

export interface LocalOptions extends Omit<
  ClientOptions,
  "url" | "secret" | "token"
> {
  /** A folder or a bucket's URL. By default, the command line's store. */
  store?: string;
  /** The pannier command. By default, it is looked for on the PATH. */
  program?: string;
  /** More flags for `pannier serve`. */
  flags?: readonly string[];
}

export interface LocalPannier extends Pannier, AsyncDisposable {
  /** Stops the service, also for the clients that `forSession` made. */
  close(): Promise<void>;
}

/**
 * Starts `pannier serve --private`, and returns a client of it. The service does
 * not keep the host running, and stops when the host ends in any way.
 */
export async function startLocal(
  session: string,
  { store, program = "pannier", flags = [], ...options }: LocalOptions = {},
): Promise<LocalPannier> {
  const secret = randomBytes(32).toString("hex");
  const storeFlag = store === undefined ? [] : ["--store", store];
  const service = spawn(
    program,
    ["serve", "--private", "--log-level", "warn", ...storeFlag, ...flags],
    {
      env: {
        ...process.env,
        PANNIER_SECRET: secret,
        PANNIER_SECRET_PREVIOUS: "",
      },
      stdio: ["pipe", "pipe", "inherit"],
      // In its own process group, it outlives a Ctrl-C that the host survives.
      detached: true,
      windowsHide: true,
    },
  );
  const exited = new Promise((resolve) => service.once("exit", resolve));
  await once(service, "spawn").catch((cause: unknown) => {
    const detail = `${program} could not be started; install it, or pass its path as program`;
    throw new PannierError({ code: "UNREACHABLE", detail }, { cause });
  });

  // The service shuts down when its stdin ends.
  async function close(): Promise<void> {
    service.ref();
    service.stdin.destroy();
    await exited;
  }
  try {
    for await (const line of createInterface(service.stdout)) {
      const { url } = JSON.parse(line) as { url: string };
      const client = new Pannier(session, { ...options, url, secret });
      service.stdout.destroy();
      service.unref();
      return Object.assign(client, { close, [Symbol.asyncDispose]: close });
    }
    const detail = `${program} serve did not start, and printed the reason on stderr`;
    throw new PannierError({ code: "UNREACHABLE", detail });
  } catch (error) {
    await close();
    throw error;
  }
}
