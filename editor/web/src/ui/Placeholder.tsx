import type { ReactNode } from "react";
import { Icon, Spinner } from "./Icon";

/** Fills a view that is empty, loading (no icon) or has failed. */
export function Placeholder(props: { icon?: string; title: string; error?: string; children?: ReactNode }) {
  return (
    <div className={`placeholder ${props.error ? "failed" : ""}`} role={props.error ? "alert" : "status"}>
      <span className="placeholder-icon">{props.icon ? <Icon id={props.icon} /> : <Spinner />}</span>
      <h2>{props.title}</h2>
      {props.error && <pre>{props.error}</pre>}
      {props.children}
    </div>
  );
}
