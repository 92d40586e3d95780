import type { RJSFSchema } from "@rjsf/utils";

export interface Port {
  name: string;
  entity: string;
  multiple: boolean;
  required: boolean;
  description: string;
}

export interface Secret {
  name: string;
  required: boolean;
  description: string;
}

export interface UnitType {
  id: string;
  title: string;
  category: string;
  icon: string;
  description: string;
  args: RJSFSchema;
  secrets: Secret[];
  inputs: Port[];
  outputs: Port[];
}

export interface Catalogue {
  units: UnitType[];
  entities: { id: string; color: string }[];
}
