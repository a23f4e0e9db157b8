import { Component, type ReactNode } from "react";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Text } from "../ui/Text";

/** Keeps the navigation alive when a page fails. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { problem?: string }> {
  override state: { problem?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { problem: String(error) };
  }

  override render() {
    if (!this.state.problem) return this.props.children;
    return (
      <Page title="This page failed">
        <Notice tone="bad" actions={<Button onClick={() => location.reload()}>Reload</Button>}>
          <Text>{this.state.problem}</Text>
        </Notice>
      </Page>
    );
  }
}
