import { Component, type ReactNode } from "react";
import { messageOf } from "../api/client";
import { Placeholder } from "./Placeholder";

/** Keeps a panel that fails from taking the page, and with it the way to save the draft. */
export class Boundary extends Component<{ title: string; children: ReactNode }, { error?: string }> {
  override state: { error?: string } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error: messageOf(error) });

  override render() {
    if (this.state.error === undefined) return this.props.children;
    return (
      <Placeholder icon="mdi:file-alert-outline" title={this.props.title} error={this.state.error}>
        <p>Your edits are kept. Save them, then reload the page.</p>
      </Placeholder>
    );
  }
}
