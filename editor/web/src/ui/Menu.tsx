import { type KeyboardEvent, type ReactNode, useId } from "react";
import { Icon } from "./Icon";

function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const items = [...event.currentTarget.querySelectorAll<HTMLElement>("[role=menuitem]:enabled")];
  items.at((items.indexOf(event.target as HTMLElement) + step) % items.length)?.focus();
}

export function Menu(props: { label: string; className: string; trigger: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <>
      <button className={props.className} popoverTarget={id} aria-label={props.label} title={props.label} aria-haspopup="menu">
        {props.trigger}
      </button>
      <div
        id={id}
        className="menu"
        role="menu"
        popover="auto"
        onBeforeToggle={({ currentTarget: menu }) => {
          const { bottom, right } = menu.previousElementSibling!.getBoundingClientRect();
          menu.style.inset = `${bottom + 6}px ${innerWidth - right}px auto auto`;
        }}
        onToggle={(event) => event.newState === "open" && event.currentTarget.querySelector<HTMLElement>(":enabled")?.focus()}
        onClick={(event) => event.currentTarget.hidePopover()}
        onKeyDown={moveFocus}
      >
        {props.children}
      </div>
    </>
  );
}

export function MenuItem(props: { icon: string; disabled?: boolean; onClick: () => void; children: ReactNode }) {
  return (
    <button role="menuitem" disabled={props.disabled} onClick={props.onClick}>
      <Icon id={props.icon} />
      {props.children}
    </button>
  );
}
