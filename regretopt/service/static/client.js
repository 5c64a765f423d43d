// Requests to the server that this script came from. Each has a time-out, and each change happens once.

const TIMEOUT_MS = 15_000;

// Relative to this file, so that the service may live under any path.
export const address = (path) => new URL(`../${path}`, import.meta.url);

// Has the members of the server's problem details, or the `code` "timeout" or "unreachable".
export class Failure extends Error {
  constructor(details) {
    super(details.detail ?? details.code);
    Object.assign(this, details);
  }
}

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
    throw new Failure({ code, status: response?.status === 503 ? 503 : undefined, retry: true });
  }
  if (!response.ok) throw new Failure({ retry: response.status >= 500, ...data, status: response.status });
  return data;
}

// crypto.randomUUID is missing on sites without TLS.
const newKey = () => crypto.getRandomValues(new Uint32Array(6)).join("-");

// Until its outcome has been shown, the same change keeps its key, whichever button sends it again.
export class Changes {
  #keys = new Map();

  send(method, path, body) {
    const change = JSON.stringify([method, path, body]);
    if (!this.#keys.has(change)) this.#keys.set(change, newKey());
    return request(method, path, body, { "Idempotency-Key": this.#keys.get(change) });
  }

  settle() {
    this.#keys.clear();
  }
}
