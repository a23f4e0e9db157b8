import { useState } from "react";
import { signIn, signInProblem } from "../api/token";
import { useStore } from "../hooks/store";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { Notice } from "../ui/Notice";
import "./SignIn.css";

export function SignIn() {
  const problem = useStore(signInProblem);
  const [pasted, setPasted] = useState("");
  return (
    <main className="sign-in card stack">
      <img src="/icon.svg" alt="" width={36} height={36} />
      <div>
        <h1>Sign in to AgentGate</h1>
        <p className="muted">Run this in a terminal. It opens a link that signs this browser in.</p>
      </div>
      <CodeBlock label="Command">agentctl open</CodeBlock>
      {problem && <Notice tone="warn">{problem}</Notice>}
      <form
        className="stack tight"
        onSubmit={(event) => {
          event.preventDefault();
          void signIn(pasted);
        }}
      >
        <label htmlFor="code" className="muted">
          Or paste a link, code or token
        </label>
        <div className="row">
          <input
            id="code"
            className="grow"
            type="password"
            autoComplete="off"
            required
            value={pasted}
            onChange={(event) => setPasted(event.target.value)}
          />
          <Button type="submit" variant="primary">
            Sign in
          </Button>
        </div>
      </form>
    </main>
  );
}
