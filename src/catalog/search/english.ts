/** Words of grammar and courtesy. Those that tell tools apart, such as `up`, `off` and `all`, are not here. */
export const STOP_WORDS: ReadonlySet<string> = new Set(
  `a an the this that these those some any each such other another
  i me my mine myself we us our you your yours he him his she her it its they them their
  am is are was were be been being do does did doing have has had having
  can could will would shall should may might must
  of to in on at by for with from into onto about as than through via within
  and or but if so because while whether then also just very really too there here not no
  what which who whom whose when where why how
  s t m d ll re ve don
  please hi hey hello thanks thank want need like`.split(/\s+/),
);
