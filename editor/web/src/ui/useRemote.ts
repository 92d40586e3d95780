import { useEffect, useState } from "react";
import { call, messageOf } from "../api/client";

interface Remote<T> {
  data?: T;
  error?: string;
}

/** Calls the server, again whenever the request or the version changes, and every interval if one is given. An error keeps the last data. */
export function useRemote<T>(name: string, request: object, { version = "", interval = 0 } = {}): Remote<T> {
  const body = JSON.stringify(request);
  const [state, setState] = useState<Remote<T> & { body?: string }>({});
  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    const load = async () => {
      const started = performance.now();
      const result = await call<T>(name, JSON.parse(body)).then(
        (data) => ({ data, error: undefined }),
        (error) => ({ error: messageOf(error) }),
      );
      if (!wanted) return;
      setState((last) => ({ ...(last.body === body && last), ...result, body }));
      // A slow answer is asked for less often, so that watching a large cluster does not hold it up.
      if (interval)
        timer = setTimeout(loadIfSeen, Math.min(Math.max(interval, 10 * (performance.now() - started)), 10 * interval));
    };
    const loadIfSeen = () => (document.hidden ? (timer = setTimeout(loadIfSeen, interval)) : void load());
    void load();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [name, body, version, interval]);
  return state.body === body ? state : {};
}
