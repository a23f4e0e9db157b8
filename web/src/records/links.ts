export const eventLink = (id: bigint) => `/events/${id}`;

export const timelineLink = (filter: Record<string, string>) => `/timeline?${new URLSearchParams(filter)}`;

export const policyLink = (path: string, rule?: string) =>
  `/policy?${new URLSearchParams(rule ? { path, rule } : { path })}`;
