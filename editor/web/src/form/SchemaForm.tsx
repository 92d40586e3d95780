// rjsf walks the schema and keeps the data. The controls are ours, as any field may hold a reference in place of its value.
import Form, { getDefaultRegistry } from "@rjsf/core";
import {
  deepEquals,
  type FieldTemplateProps,
  type ObjectFieldTemplateProps,
  type RJSFSchema,
  type ValidatorType,
} from "@rjsf/utils";
import { createContext, useContext, useId, useState } from "react";
import type { Value } from "../api/graph";
import { IconButton } from "../ui/Button";
import { count } from "../ui/format";
import { prune } from "./changes";
import { isMap, isReference, type Props, useMessages } from "./context";
import { Field } from "./Field";
import { ItemsControl } from "./ItemsControl";
import { ChoicesControl, ListControl } from "./ListControl";
import { MapControl } from "./MapControl";
import { ScalarControl, typed } from "./ScalarControl";
import { elementOf, hasFields, isNested, variantsOf } from "./schema";
import { TextInput } from "./TextInput";
import { UnionControl } from "./UnionControl";

const ObjectField = getDefaultRegistry().fields.ObjectField!;
const SchemaField = getDefaultRegistry().fields.SchemaField!;

/** Where the form is within the unit's args. An item of a list or a map, and a variant of a union, has a form of its own. */
const Place = createContext({ prefix: [] as string[], name: "" });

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
  const form = (schema: RJSFSchema, prefix: string[], initial: Value | undefined, onChange: (value?: Value) => void) => (
    <div className="fields nested">
      <SchemaForm schema={schema} prefix={prefix} name={name} initial={initial} onChange={onChange} />
    </div>
  );
  const nested = (key: string, item: Value | undefined, setItem: (value?: Value) => void) =>
    form(element!, [...path, key], item, setItem);
  const variants = variantsOf(schema);
  if (variants) {
    return (
      <UnionControl
        id={fieldPathId.$id}
        name={name}
        variants={variants}
        value={value}
        onChange={onChange}
        nested={(variant, initial, onChange) => form(variant, path, initial, onChange)}
      />
    );
  }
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
  return <Group field={field} value={value} onChange={onChange} />;
}

function Group({ field, value, onChange }: { field: Props; value?: Value; onChange: (value?: Value) => void }) {
  const given = prune(value);
  const [open] = useState(field.required || given !== undefined);
  // Some groups turn a feature on by being there.
  const mayBeEmpty = !field.required && !field.schema.required?.length && !Object.keys(given ?? {}).length;
  return (
    <details open={open}>
      <summary>{count(Object.keys(field.schema.properties ?? {}).length, "setting")}</summary>
      <div className="fields nested">
        {mayBeEmpty && (
          <label className="row muted">
            <input
              type="checkbox"
              role="switch"
              aria-label={`Use ${field.name} with its defaults`}
              checked={!!given}
              onChange={() => onChange(given ? undefined : {})}
            />
            Use it with its defaults
          </label>
        )}
        <ObjectField {...field} formData={isMap(value) ? value : undefined} />
      </div>
    </details>
  );
}

function Arg(field: Props) {
  const { schema, formData: value, name, fieldPathId, required } = field;
  const path = [...useContext(Place).prefix, ...fieldPathId.path.map(String)];
  const errors = useMessages(path, !hasFields(schema));
  const onChange = (next?: Value) => field.onChange(next, fieldPathId.path);
  // Plain text can hold references as it is.
  const plainText = schema.type === "string" && !schema.enum && !variantsOf(schema);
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

/** A whole form that is one value. The field around it has its label, and its help. */
function Bare(field: Props) {
  const { prefix, name } = useContext(Place);
  const errors = useMessages(prefix, true).length > 0;
  return (
    <div className="field">
      <label htmlFor={field.fieldPathId.$id} hidden>
        {name} value
      </label>
      <Control field={{ ...field, name }} path={prefix} invalid={errors} onChange={(next) => field.onChange(next, [])} />
    </div>
  );
}

function AnyField(field: Props) {
  if (field.fieldPathId.path.length > 0) return <Arg {...field} />;
  return field.schema.properties && !variantsOf(field.schema) ? <ObjectField {...field} /> : <Bare {...field} />;
}

const fields = {
  StringField: AnyField,
  NumberField: AnyField,
  BooleanField: AnyField,
  ArrayField: AnyField,
  ObjectField: AnyField,
  // rjsf would choose among variants with its validator.
  SchemaField: (field: Props) => (variantsOf(field.schema) ? <AnyField {...field} /> : <SchemaField {...field} />),
};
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
  /** That of the field which holds the form. */
  name?: string;
  initial?: Value;
  onChange: (value?: Value) => void;
}

export function SchemaForm({ schema, prefix, name = "", initial, onChange }: FormProps) {
  // rjsf drops what is typed into the fields of a value that is no object.
  const [data, setData] = useState(schema.properties && !variantsOf(schema) && !isMap(initial) ? undefined : initial);
  return (
    <Place value={{ prefix, name }}>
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
          // rjsf starts an empty form with an object that the user has not asked for.
          onChange(deepEquals(formData, {}) ? undefined : prune(formData));
        }}
      >
        <></>
      </Form>
    </Place>
  );
}
