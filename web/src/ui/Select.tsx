import { ChevronDown } from "lucide-react";
import { visible } from "../text/visible";
import "./Select.css";

interface Props {
  label: string;
  options: readonly { value: string; label: string }[];
  value: string;
  onChange(value: string): void;
}

export function Select({ label, options, value, onChange }: Props) {
  return (
    <span className="select">
      <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
        {options.map((option) => (
          <option key={option.value} value={option.value}>
            {visible(option.label)}
          </option>
        ))}
      </select>
      <ChevronDown />
    </span>
  );
}
