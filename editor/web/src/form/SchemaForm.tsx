// rjsf walks the schema and keeps the data. The controls are ours, as any field may hold a reference in place of its value.
import Form, { getDefaultRegistry } from "@rjsf/core";
import type { FieldTemplateProps, ObjectFieldTemplateProps, RJSFSchema, ValidatorType } from "@rjsf/utils";
import { createContext, useContext, useId, useState } from "react";
import type { Value } from "../api/graph";
import { IconButton } from "../ui/Button";
import { prune } from "./changes";
import { isMap, isReference, type Props, useMessages } from "./context";
import { Field } from "./Field";
import { ItemsControl } from "./ItemsControl";
import { ChoicesControl, ListControl } from "./ListControl";
import { MapControl } from "./MapControl";
import { ScalarControl, typed } from "./ScalarControl";
import { TextInput } from "./TextInput";

const ObjectField = getDefaultRegistry().fields.ObjectField!;

/** Where the form is within the unit's args. An item of a list or a map has a form of its own. */
const Prefix = createContext<string[]>([]);

const elementOf = (schema: RJSFSchema) => {
  const element = schema.items ?? schema.additionalProperties;
  return typeof element === "object" && !Array.isArray(element) ? (element as RJSFSchema) : undefined;
};
const isNested = (schema?: RJSFSchema) => schema?.type === "object" || schema?.type === "array";

interface ControlProps {
  field: Props;
  path: string[];
  invalid: boolean;
  onChange: (value?: Value) => void;
}

function Control({ field, path, invalid, onChange }: ControlProps) {
  const { schema, name, fieldPathId } = field;
  const value: Value | undefined = field.formData;
  const element = elementOf(schema);
  const nested = (key: string, item: Value | undefined, setItem: (value?: Value) => void) => (
    <div className="fields nested">
      <SchemaForm schema={element!} prefix={[...path, key]} initial={item} onChange={setItem} />
    </div>
  );
  if (schema.type === "array") {
    const items: Value[] = Array.isArray(value) ? value : value === undefined ? [] : [value];
    if (isNested(element)) return <ItemsControl name={name} items={items} onChange={onChange} nested={nested} />;
    if (!element?.enum)
      return (
        <ListControl
          name={name}
          items={items.map(String)}
          onChange={(texts) => onChange(texts?.map((text) => typed(text, element)))}
        />
      );
    const fallback: unknown[] = Array.isArray(schema.default) ? schema.default : [];
    const toggle = (next?: string[]) => onChange(next?.length || fallback.length ? next : undefined);
    return (
      <ChoicesControl
        name={name}
        items={(value ? items : fallback).map(String)}
        options={element.enum.map(String)}
        onChange={toggle}
      />
    );
  }
  if (schema.type !== "object") {
    return <ScalarControl id={fieldPathId.$id} schema={schema} value={value?.toString()} invalid={invalid} onChange={onChange} />;
  }
  const entries = isMap(value) ? value : {};
  if (element)
    return <MapControl name={name} entries={entries} onChange={onChange} nested={isNested(element) ? nested : undefined} />;
  return <Group {...field} formData={entries} />;
}

function Group(field: Props) {
  const [open] = useState(field.required || prune(field.formData) !== undefined);
  return (
    <details open={open}>
      <summary>{Object.keys(field.schema.properties ?? {}).length} settings</summary>
      <div className="fields nested">
        <ObjectField {...field} />
      </div>
    </details>
  );
}

function Arg(field: Props) {
  const { schema, formData: value, name, fieldPathId, required } = field;
  const path = [...useContext(Prefix), ...fieldPathId.path.map(String)];
  const errors = useMessages(path, !schema.properties && !isNested(elementOf(schema)));
  const onChange = (next?: Value) => field.onChange(next, fieldPathId.path);
  // Plain text can hold references as it is.
  const plainText = schema.type === "string" && !schema.enum;
  const [referring, setReferring] = useState(!plainText && isReference(value));
  const toggle = () => {
    setReferring(!referring);
    onChange(undefined);
  };
  const tools = !plainText && (
    <IconButton icon="mdi:link-variant" label={`Use a reference for ${name}`} aria-pressed={referring} onClick={toggle} />
  );
  return (
    <Field id={fieldPathId.$id} label={name} required={required} help={schema.description} errors={errors} tools={tools}>
      {referring ? (
        <TextInput
          id={fieldPathId.$id}
          aria-invalid={errors.length > 0}
          placeholder="${config:KEY}, ${env:NAME} or ${file:PATH}"
          value={typeof value === "string" ? value : ""}
          onChange={(text) => onChange(text || undefined)}
        />
      ) : (
        <Control field={field} path={path} invalid={errors.length > 0} onChange={onChange} />
      )}
    </Field>
  );
}

const Root = (field: Props) =>
  field.fieldPathId.path.length === 0 && field.schema.properties ? <ObjectField {...field} /> : <Arg {...field} />;

const fields = { StringField: Arg, NumberField: Arg, BooleanField: Arg, ArrayField: Arg, ObjectField: Root };
const templates = {
  FieldTemplate: ({ children }: FieldTemplateProps) => children,
  ObjectFieldTemplate: ({ properties }: ObjectFieldTemplateProps) => properties.map((property) => property.content),
};

/** The server validates. rjsf's own validator would also need eval, which the content security policy refuses. */
const validator: ValidatorType = {
  validateFormData: () => ({ errors: [], errorSchema: {} }),
  isValid: () => true,
  rawValidation: () => ({}),
};

/** A default is shown, and never written to the file. */
const noDefaults = { emptyObjectFields: "skipDefaults", arrayMinItems: { populate: "never" }, constAsDefaults: "never" } as const;

interface FormProps {
  schema: RJSFSchema;
  prefix: string[];
  initial?: Value;
  onChange: (value?: Value) => void;
}

export function SchemaForm({ schema, prefix, initial, onChange }: FormProps) {
  const [data, setData] = useState(initial);
  return (
    <Prefix value={prefix}>
      <Form
        tagName="div"
        className="fields"
        idPrefix={useId()}
        schema={schema}
        formData={data}
        fields={fields}
        templates={templates}
        validator={validator}
        experimental_defaultFormStateBehavior={noDefaults}
        onChange={({ formData }) => {
          setData(formData);
          onChange(prune(formData));
        }}
      >
        <></>
      </Form>
    </Prefix>
  );
}
