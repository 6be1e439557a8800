// Calls to the service. The key travels only in a header, which no other site can make the browser send.

const KEY = "vettai.key";

export const keyring = {
  has: () => sessionStorage.getItem(KEY) !== null,
  keep: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

async function call(path, options) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem(KEY)}`, "content-type": "application/json" };
  let response, body;
  try {
    response = await fetch(`../v1/${path}`, {
      ...options,
      headers,
      cache: "no-store",
      signal: AbortSignal.timeout(30_000),
    });
    body = await response.json();
  } catch {
    throw new Problem(503, "the service did not answer");
  }
  if (!response.ok) throw new Problem(response.status, body.detail);
  return body;
}

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);
export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });
export const payoutPath = (id) => `payouts/${encodeURIComponent(id)}`;
