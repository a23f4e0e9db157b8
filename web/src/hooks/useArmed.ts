import { useEffect, useState } from "react";

const armingDelayMs = 600;

/**
 * False for a moment after a button appears, or after `subject` changes, so
 * that a click which was meant for something else cannot grant anything.
 */
export function useArmed(subject: string): boolean {
  const [armedFor, setArmedFor] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setArmedFor(subject), armingDelayMs);
    return () => clearTimeout(timer);
  }, [subject]);
  return armedFor === subject;
}
