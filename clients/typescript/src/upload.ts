import { utf8 } from "./encoding.js";

/**
 * Gives chunks to `send` as a request's body. If their source fails, the result is
 * that error, which fetch would report as a broken connection. If `send` fails,
 * the source is closed, so that its writer does not wait for ever.
 */
export async function sendChunks<Reply>(
  source: AsyncIterable<Uint8Array | string>,
  send: (body: ReadableStream<Uint8Array>) => Promise<Reply>,
): Promise<Reply> {
  const chunks = source[Symbol.asyncIterator]();
  let broken: { error: unknown } | undefined;
  // The stream asks for its first chunk at once. That matters, because Node
  // discards the output of a child that exits while nothing is reading it.
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const next = await chunks.next().catch((error: unknown) => {
        broken = { error };
        throw error;
      });
      if (next.done) controller.close();
      else
        controller.enqueue(
          typeof next.value === "string" ? utf8(next.value) : next.value,
        );
    },
  });
  try {
    return await send(body);
  } catch (error) {
    // This is not awaited, since a quiet source closes only after its next chunk.
    chunks.return?.().catch(() => undefined);
    throw broken ? broken.error : error;
  }
}
