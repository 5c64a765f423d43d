// Sends requests to the server that this script came from, with time-outs and idempotency keys.

const TIMEOUT_MS = 15_000;
const GATEWAY_REASONS = { 429: "busy", 502: "busy", 503: "busy", 504: "timedOut" };

// Resolves a path of the service. It is relative to this file, so the service may be mounted under any prefix.
export const address = (path) => new URL(`../../${path}`, import.meta.url);

// A failed request. It has the fields of the server's problem details, and always a `reason` for `words.reason`. The
// server's English `detail` is only the error's message, for the console.
export class RequestError extends Error {
  constructor({ detail, title, ...fields }) {
    super(detail ?? fields.code);
    Object.assign(this, fields);
  }
}

// A failure that does not come from the service, and so says nothing of what the service did.
const passingFailure = (key) => new RequestError({ code: key, reason: { key }, retry: true });

// Sends a JSON request and returns the reply's body, or throws a RequestError.
export const request = (method, path, body, headers = {}) => exchange(method, path, body, headers, "json");

// Fetches a file as a Blob, or throws a RequestError.
export const download = (path) => exchange("GET", path, undefined, {}, "blob");

async function exchange(method, path, body, headers, format) {
  let response, data;
  try {
    response = await fetch(address(path), {
      method,
      headers: body ? { ...headers, "Content-Type": "application/json" } : headers,
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    data = response.status === 204 ? null : await response[response.ok ? format : "json"]();
    if (response.ok) return data;
  } catch (error) {
    if (error.name === "TimeoutError") throw passingFailure("timedOut");
  }
  if (data?.reason?.key) throw new RequestError({ ...data, status: response.status });
  // Anything else is a gateway's page or JSON, whose status and fields must not be taken for the service's.
  throw passingFailure(GATEWAY_REASONS[response?.status] ?? "unreachable");
}

// crypto.randomUUID is missing on sites without TLS.
const newKey = () => crypto.getRandomValues(new Uint32Array(6)).join("-");

// Sends changes with idempotency keys. The same change keeps its key until `clearKeys`, so a retry counts once.
export class IdempotentSender {
  #keys = new Map();
  #unanswered = null;

  async send(method, path, body) {
    const change = JSON.stringify([method, path, body]);
    if (!this.#keys.has(change)) {
      // The person has moved on from a change that failed. To make it again after this one is no retry.
      this.#keys.delete(this.#unanswered);
      this.#keys.set(change, newKey());
    }
    try {
      return await request(method, path, body, { "Idempotency-Key": this.#keys.get(change) });
    } catch (failure) {
      this.#unanswered = change;
      throw failure;
    }
  }

  clearKeys() {
    this.#keys.clear();
  }
}
