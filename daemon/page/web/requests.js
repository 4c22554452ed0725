const PATIENCE_MS = 60000;

export async function post(path, request) {
  // fetch refuses an address with a password, which the page's own may have. `location` has none.
  const response = await fetch(new URL(`page/${path}`, location.origin + location.pathname), {
    method: "POST",
    headers: { "X-Spotter-Page": "1", "Content-Type": "application/json" },
    body: JSON.stringify(request),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function command(name, keys = {}) {
  const answer = await (await post("command", { command: name, ...keys })).json();
  if (!answer.ok) throw new Error(answer.error);
  return answer.result;
}

// Calls `work` again and again while the page is visible, never two at once.
export async function repeat(intervalMs, work) {
  for (;;) {
    const pause = new Promise((resolve) => setTimeout(resolve, intervalMs));
    if (!document.hidden) await work().catch(console.warn);
    await pause;
  }
}
