// Sends requests to the server that this script came from, with time-outs and idempotency keys.

const TIMEOUT_MS = 15_000;

// Resolves a path of the service. It is relative to this file, so the service may be mounted under any prefix.
export const address = (path) => new URL(`../../${path}`, import.meta.url);

// A failed request. It has the fields of the server's problem details, or the `code` "timeout" or "unreachable".
export class RequestError extends Error {
  constructor(details) {
    super(details.detail ?? details.code);
    Object.assign(this, details);
  }
}

// Sends a JSON request and returns the reply's body, or throws a RequestError.
export async function request(method, path, body, headers = {}) {
  let response, data;
  try {
    response = await fetch(address(path), {
      method,
      headers: body ? { ...headers, "Content-Type": "application/json" } : headers,
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    data = response.status === 204 ? null : await response.json();
  } catch (error) {
    // A reply that is not JSON comes from a proxy, and says nothing of what the service did.
    const code = error.name === "TimeoutError" ? "timeout" : "unreachable";
    throw new RequestError({ code, status: response?.status === 503 ? 503 : undefined, retry: true });
  }
  if (!response.ok) throw new RequestError({ retry: response.status >= 500, ...data, status: response.status });
  return data;
}

// crypto.randomUUID is missing on sites without TLS.
const newKey = () => crypto.getRandomValues(new Uint32Array(6)).join("-");

// Sends changes with idempotency keys. The same change keeps its key until `clearKeys`, so a retry counts once.
export class IdempotentSender {
  #keys = new Map();

  send(method, path, body) {
    const change = JSON.stringify([method, path, body]);
    if (!this.#keys.has(change)) this.#keys.set(change, newKey());
    return request(method, path, body, { "Idempotency-Key": this.#keys.get(change) });
  }

  clearKeys() {
    this.#keys.clear();
  }
}
