/** Moves the token out of the address bar. It is kept for this origin alone: a cookie would reach every port of the host. */
export async function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  let token = given.get("token");
  if (given.has("ticket")) {
    const response = await fetch("/token", { method: "POST", headers: { Authorization: `Bearer ${given.get("ticket")}` } });
    if (response.ok) token = await response.text();
  }
  if (token) localStorage.setItem("token", token);
}

export class ApiError extends Error {
  /** The HTTP status, or 0 if the server did not answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export async function call<T>(name: string, request: object = {}): Promise<T> {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" },
    body: JSON.stringify(request),
  }).catch(() => {
    throw new ApiError(0, "The editor's server does not answer. Is metrostate edit still running?");
  });
  if (!response.ok) throw new ApiError(response.status, (await response.text()).trim());
  return response.json();
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
