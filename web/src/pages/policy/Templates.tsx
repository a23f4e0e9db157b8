import { Button } from "../../ui/Button";
import { Loaded } from "../../ui/Loaded";
import { useReference } from "./useReference";

export function Templates({ onLoad }: { onLoad(source: string): void }) {
  return (
    <Loaded query={useReference()}>
      {({ templates }) => (
        <ul className="rows">
          {templates.map(({ name, description, source }) => (
            <li key={name} className="list-row padded">
              <div className="grow">
                <h2>{name}</h2>
                <p className="muted">{description}</p>
              </div>
              <Button aria-label={`Load ${name} into the editor`} onClick={() => onLoad(source)}>
                Load
              </Button>
            </li>
          ))}
        </ul>
      )}
    </Loaded>
  );
}
