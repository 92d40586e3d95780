import type { ReactNode } from "react";

export function Head({ columns }: { columns: ReactNode[] }) {
  return (
    <div role="row" className="head">
      {columns.map((column, index) => (
        <span key={index} role="columnheader" className="row">
          {column}
        </span>
      ))}
    </div>
  );
}
