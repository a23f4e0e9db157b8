import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import "./Button.css";

interface Props extends ComponentProps<"button"> {
  variant?: "plain" | "primary" | "quiet";
  icon?: LucideIcon;
}

export function Button({ variant = "plain", icon: Icon, children, type = "button", ...rest }: Props) {
  return (
    <button type={type} className="button" data-variant={variant} title={rest["aria-label"]} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}
