// Makes a `fetch` handler of src/lib.rs, with only the web's standard APIs. Nothing here knows of MCP.

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {(length: number) => number} reserve
 * @property {(originMilliseconds: number) => void} start
 * @property {() => bigint} open
 * @property {(channel: bigint) => void} data
 * @property {(channel: bigint) => void} ended
 * @property {(channel: bigint) => void} written
 * @property {(channel: bigint) => void} failed
 * @property {() => void} tick
 *
 * @typedef {object} Exchange
 * @property {(head: ResponseInit) => void} respond
 * @property {WritableStreamDefaultWriter<Uint8Array>} body
 * @property {() => void} abort
 */

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

/**
 * Starts one server, which all the requests to the handler share.
 * @param {BufferSource} wasm
 * @returns {Promise<(request: Request) => Promise<Response>>}
 */
export async function createHandler(wasm) {
  /** @type {Map<bigint, Exchange>} */
  const exchanges = new Map();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  const host = {
    /** @type {() => number} */
    now: () => performance.now(),

    /** @type {(milliseconds: number) => void} */
    set_timer(milliseconds) {
      clearTimeout(timer);
      if (milliseconds >= 0) timer = setTimeout(server.tick, Math.ceil(milliseconds));
    },

    /** @type {(channel: bigint, address: number, length: number) => void} */
    head(channel, address, length) {
      exchanges.get(channel).respond(JSON.parse(decoder.decode(take(address, length))));
    },

    /** @type {(channel: bigint, address: number, length: number) => void} */
    write(channel, address, length) {
      // A write settles only when the response's reader wants more, so a slow client holds back the core.
      const writing = exchanges.get(channel).body.write(take(address, length));
      writing.then(() => server.written(channel), ignore);
    },

    /** @type {(channel: bigint, address: number, length: number) => void} */
    end(channel, address, length) {
      const { body } = exchanges.get(channel);
      if (length > 0) body.write(take(address, length)).catch(ignore);
      body.close().catch(ignore);
      exchanges.delete(channel);
    },

    /** @type {(channel: bigint) => void} */
    abort(channel) {
      exchanges.get(channel).abort();
      exchanges.delete(channel);
    },

    /** @type {(address: number, length: number) => void} */
    log: (address, length) => console.error(decoder.decode(take(address, length))),
  };

  /** @type {(request: Request) => Promise<Response>} */
  function handle(request) {
    give(encoder.encode(JSON.stringify([request.method, new URL(request.url).pathname, [...request.headers]])));
    const channel = server.open();
    const fail = () => server.failed(channel);

    return new Promise((resolve, reject) => {
      /** @type {TransformStreamDefaultController} */
      let stream;
      const { readable, writable } = new TransformStream({ start: (controller) => void (stream = controller) });
      const body = writable.getWriter();
      exchanges.set(channel, {
        body,
        // The Fetch Standard allows a 204 no body, not even an empty one.
        respond: (head) => resolve(new Response(head.status === 204 ? null : readable, head)),
        abort() {
          const reason = new DOMException("the exchange was broken off", "AbortError");
          // A stream that fails is logged, which a client that has gone is not worth.
          if (request.signal.aborted) stream.terminate();
          else stream.error(reason);
          reject(reason);
        },
      });

      // A runtime tells of a client that has gone by the signal, or by cancelling the response's body.
      request.signal.addEventListener("abort", fail);
      body.closed.catch(fail);
      server.tick();
      upload(channel, request).catch(fail);
    });
  }

  /** @type {(channel: bigint, request: Request) => Promise<void>} */
  async function upload(channel, request) {
    request.signal.throwIfAborted();
    // Cancelling the rest of a refused body could close the connection before the refusal has left.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      if (!exchanges.has(channel)) return;
      give(chunk);
      server.data(channel);
    }
    server.ended(channel);
  }

  /**
   * Copies bytes into the module, for the next export that is called.
   * @type {(bytes: Uint8Array) => void}
   */
  function give(bytes) {
    // Reserving can grow the memory, which replaces its buffer.
    const address = server.reserve(bytes.length);
    new Uint8Array(server.memory.buffer).set(bytes, address);
  }

  /**
   * Copies bytes out of the module.
   * @type {(address: number, length: number) => Uint8Array}
   */
  function take(address, length) {
    return new Uint8Array(server.memory.buffer, address, length).slice();
  }

  const { instance } = await WebAssembly.instantiate(wasm, { host });
  const server = /** @type {Exports} */ (instance.exports);
  give(crypto.getRandomValues(new Uint8Array(32)));
  server.start(Date.now() - performance.now());
  return handle;
}

/**
 * A write that fails also fails its stream, and that is where it is reported.
 * @type {() => void}
 */
function ignore() {}
