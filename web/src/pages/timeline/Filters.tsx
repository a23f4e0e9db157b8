import { ListFilter, Search } from "lucide-react";
import { type ComponentProps, useEffect, useRef, useState } from "react";
import { useSearchParams } from "wouter";
import { useKeys } from "../../hooks/useKeys";
import { useParam } from "../../hooks/useParam";
import { humanize } from "../../text/format";
import { Button } from "../../ui/Button";
import { Select } from "../../ui/Select";
import { decisionOptions, exactFields, kindOptions, periodOptions } from "./filter";

const typingPauseMs = 250;

export function Filters() {
  const [params] = useSearchParams();
  const [expanded, setExpanded] = useState(false);
  const search = useRef<HTMLInputElement>(null);
  useKeys((key) => {
    if (key === "/") search.current?.focus();
    return key === "/";
  });
  // A filter that is in force is always in view.
  const fields = exactFields.filter((name) => expanded || params.get(name));
  return (
    <search className="stack tight">
      <div className="row wrap filters">
        <span className="search-field">
          <Search />
          <ParamInput
            ref={search}
            name="q"
            type="search"
            aria-label="Search"
            placeholder="Search paths, commands, hosts…"
          />
        </span>
        <ParamSelect name="kind" options={kindOptions} />
        <ParamSelect name="decision" options={decisionOptions} />
        <ParamSelect name="period" options={periodOptions} />
        <Button icon={ListFilter} aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
          More
        </Button>
      </div>
      {fields.length > 0 && (
        <div className="exact-filters">
          {fields.map((name) => (
            <div key={name} className="row">
              <label htmlFor={`filter-${name}`} className="muted">
                {humanize(name)}
              </label>
              <ParamInput
                id={`filter-${name}`}
                name={name}
                type="search"
                className="grow"
                onFocus={() => setExpanded(true)}
              />
            </div>
          ))}
        </div>
      )}
    </search>
  );
}

function ParamSelect({ name, options }: { name: string; options: { value: string; label: string }[] }) {
  const [value, setValue] = useParam(name);
  return <Select label={humanize(name)} options={options} value={value} onChange={setValue} />;
}

/** A field that writes to the URL when typing pauses. */
function ParamInput({ name, ...rest }: ComponentProps<"input"> & { name: string }) {
  const [value, setValue] = useParam(name);
  const [typed, setTyped] = useState<string>();
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  const type = (text: string) => {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      setValue(text);
      setTyped(undefined);
    }, typingPauseMs);
  };
  return <input {...rest} spellCheck={false} value={typed ?? value} onChange={(event) => type(event.target.value)} />;
}
