import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { queryClient, useStatus } from "../api/queries";
import { token } from "../api/token";
import { watchState } from "../api/watchState";
import { useStore } from "../hooks/store";
import { ApprovalsPage } from "../pages/approvals/ApprovalsPage";
import { EventPage } from "../pages/event/EventPage";
import { OverviewPage } from "../pages/overview/OverviewPage";
import { ServersPage } from "../pages/servers/ServersPage";
import { SessionsPage } from "../pages/sessions/SessionsPage";
import { TimelinePage } from "../pages/timeline/TimelinePage";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Toasts } from "../ui/Toasts";
import { ErrorBoundary } from "./ErrorBoundary";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";
import { sectionAt } from "./sections";
import { UnreachableBanner } from "./UnreachableBanner";
import "./App.css";

export function App() {
  return useStore(token) ? <SignedIn /> : <SignIn />;
}

function SignedIn() {
  const [location] = useLocation();
  const pending = useStatus().data?.pendingApprovals;
  useEffect(() => {
    const stop = new AbortController();
    watchState(stop.signal);
    return () => {
      stop.abort();
      void queryClient.invalidateQueries({ refetchType: "none" });
    };
  }, []);
  useEffect(() => {
    document.title = `${pending ? `(${pending}) ` : ""}${sectionAt(location)?.name ?? "Not found"} · AgentGate`;
    return () => {
      document.title = "Sign in · AgentGate";
    };
  }, [pending, location]);

  return (
    <div className="app">
      <a className="skip-link button" href="#content">
        Skip to content
      </a>
      <Sidebar />
      <main key={location} id="content" tabIndex={-1}>
        <ErrorBoundary>
          <Routes />
        </ErrorBoundary>
      </main>
      <UnreachableBanner />
      <Toasts />
    </div>
  );
}

/** The editor is large. React.lazy would hold the page back for 300 ms after its code has arrived. */
function PolicyOnDemand() {
  const code = useQuery({
    queryKey: ["policy page"],
    queryFn: () => import("../pages/policy/PolicyPage"),
    staleTime: Number.POSITIVE_INFINITY,
  });
  return <Loaded query={code}>{({ PolicyPage }) => <PolicyPage />}</Loaded>;
}

function Routes() {
  return (
    <Switch>
      <Route path="/" component={OverviewPage} />
      <Route path="/timeline" component={TimelinePage} />
      <Route path={/^\/events\/(?<id>\d{1,18})$/}>{({ id }) => <EventPage id={BigInt(id ?? 0)} />}</Route>
      <Route path="/approvals" component={ApprovalsPage} />
      <Route path="/policy" component={PolicyOnDemand} />
      <Route path="/servers" component={ServersPage} />
      <Route path="/sessions" component={SessionsPage} />
      <Page title="Not found">
        <Empty title="There is no such page">
          Go to the{" "}
          <Link className="link" href="/">
            overview
          </Link>
          .
        </Empty>
      </Page>
    </Switch>
  );
}
