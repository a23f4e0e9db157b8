import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/layout.css";
import { TransportProvider } from "@connectrpc/connect-query";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { transport } from "./api/client";
import { queryClient } from "./api/queries";
import { signInFromLink } from "./api/token";
import { App } from "./shell/App";
import { followTheme } from "./shell/theme";

followTheme();
addEventListener("hashchange", signInFromLink);
void signInFromLink().then(() =>
  createRoot(document.getElementById("root") as HTMLElement).render(
    <StrictMode>
      <TransportProvider transport={transport}>
        <QueryClientProvider client={queryClient}>
          <App />
        </QueryClientProvider>
      </TransportProvider>
    </StrictMode>,
  ),
);
