import type { CSSProperties, ReactNode } from "react";
import { Icon } from "../ui/Icon";

export function PanelHeader(props: { icon: string; hue?: CSSProperties; title: string; subtitle: string; children?: ReactNode }) {
  return (
    <header>
      <span className="tile" style={props.hue}>
        <Icon id={props.icon} />
      </span>
      <div className="grow">
        <h2 className="clip">{props.title}</h2>
        <p className="clip muted" title={props.subtitle}>
          {props.subtitle}
        </p>
      </div>
      {props.children}
    </header>
  );
}
