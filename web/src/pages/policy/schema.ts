/** The parts of JSON Schema that describe a policy's fields. */
export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export interface FieldHelp {
  /** Such as rules[].decision. */
  path: string;
  description: string;
  values: string[];
}

/** Lists every field that the schema describes, each parent before its children. */
export function listFields(root: Schema): FieldHelp[] {
  const definitions = root.$defs ?? root.definitions ?? {};

  /** A schema, with everything that it refers to or offers a choice of. */
  function readings(schema: Schema): Schema[] {
    const referred = schema.$ref && definitions[schema.$ref.split("/").at(-1) ?? ""];
    const others = [
      ...(referred ? [referred] : []),
      ...(schema.allOf ?? []),
      ...(schema.anyOf ?? []),
      ...(schema.oneOf ?? []),
    ];
    return [schema, ...others.flatMap(readings)];
  }

  function beneath(schema: Schema, path: string, above: Schema[]): FieldHelp[] {
    return readings(schema).flatMap((reading) => {
      if (above.includes(reading)) return [];
      const { properties = {}, additionalProperties: named, items } = reading;
      const within = [...above, reading];
      return [
        ...Object.entries(properties).flatMap(([name, field]) => {
          const fieldPath = path ? `${path}.${name}` : name;
          return [describe(field, fieldPath), ...beneath(field, fieldPath, within)];
        }),
        ...(typeof named === "object" ? beneath(named, `${path}.NAME`, within) : []),
        ...(items ? beneath(items, `${path}[]`, within) : []),
      ];
    });
  }

  function describe(field: Schema, path: string): FieldHelp {
    const all = readings(field).flatMap((reading) => [reading, ...(reading.items ? readings(reading.items) : [])]);
    return {
      path,
      description: all.find(({ description }) => description)?.description ?? "",
      values: [...new Set(all.flatMap((reading) => reading.enum ?? []).map(String))],
    };
  }

  return beneath(root, "", []);
}
