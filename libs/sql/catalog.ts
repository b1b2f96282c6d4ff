// What a query may name. The engine says what it has, and whatever is not known here is refused.
import type { ClickHouseClient } from '@clickhouse/client';
import { select } from '../warehouse/select.js';

const words = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

/** The categories of `system.functions` whose functions compute from their arguments alone. */
const CATEGORIES = new Set([
  ...words(`Arithmetic Arrays Bit Bitmap Comparison Conditional Distance Encoding Encryption
    Financial Geo Hash JSON Logical Map Mathematical Null NumericIndexedVector QBit Rounding String
    Tuple ULID URL UUID`),
  ...['Dates and Times', 'Geo Polygon', 'IP Address', 'Random Number', 'String Replacement'],
  ...['String Search', 'String Splitting', 'Time Series', 'Time Window', 'Type Conversion'],
]);

/** From the mixed categories. */
const FUNCTIONS = words(`_CAST MACNumToString MACStringToNum MACStringToOUI FQDN authenticatedUser
  bar blockNumber blockSerializedSize blockSize buildId byteSize caseWithExpression colorOKLABToSRGB
  colorOKLCHToSRGB colorSRGBToOKLAB colorSRGBToOKLCH connectionId countDigits currentDatabase
  currentProfiles currentQueryID currentRoles currentSchemas currentUser defaultProfiles
  defaultRoles defaultValueOfArgumentType defaultValueOfTypeName digits displayName
  dumpColumnStructure enabledProfiles enabledRoles errorCodeToName evalMLMethod finalizeAggregation
  flipCoordinates formatQuery formatQueryOrNull formatQuerySingleLine formatQuerySingleLineOrNull
  formatReadableDecimalSize formatReadableQuantity formatReadableSize formatReadableTimeDelta
  generateRandomStructure getSetting getSettingOrDefault getSizeOfEnumType getSubcolumn
  getTypeSerializationStreams globalVariable highlightQuery hostName icebergBucket icebergTruncate
  identity ignore indexHint initialQueryID initialQueryStartTime initializeAggregation isConstant
  isDecimalOverflow lowCardinalityIndices lowCardinalityKeys materialize minSampleSizeContinuous
  minSampleSizeConversion neighbor nested normalizeQuery normalizeQueryKeepNames normalizedQueryHash
  normalizedQueryHashKeepNames obfuscateQuery obfuscateQueryWithSeed parseReadableSize
  parseReadableSizeOrNull parseReadableSizeOrZero parseTimeDelta partitionId queryID revision
  rowNumberInAllBlocks rowNumberInBlock runningAccumulate runningConcurrency runningDifference
  runningDifferenceStartingWithFirstValue serverUUID shardCount shardNum sleep sleepEachRow throwIf
  toColumnTypeName toTypeName tokenizeQuery transform uptime variantElement variantType version
  visibleWidth`);

/** An older server gives most of its functions no category, so there these are refused by name. */
const REACHING =
  /^(__|addressTo|ai[A-Z]|catboost|demangle|dict|file|generateSerialID|get(Client|Macro|MergeTree|OS|Server)|hasColumnInTable|joinGet|logTrace|modelEvaluate|region|showCertificate|structureTo|zookeeper)/;

/** `format` is a string function too, and the guard tells the two apart. */
const TABLE_FUNCTIONS = words('numbers generate_series generateSeries values format');

/** Those that describe the language, the schema, the storage or the load, and show no secret or query. */
export const SYSTEM_TABLES = words(`aggregate_function_combinators asynchronous_loader
  asynchronous_metrics background_schedule_pool build_options clusters codecs collations columns
  completions constraints contributors current_roles dashboards data_skipping_index_types
  data_skipping_indices data_type_families database_engines databases detached_parts detached_tables
  dictionary_layouts dictionary_sources dimensional_metrics disk_types disks documentation
  dropped_tables dropped_tables_parts enabled_roles events formats functions histogram_metrics
  jemalloc_bins keywords licenses merge_tree_settings merges metrics moves mutations numbers
  numbers_mt one parts parts_columns primes privileges projection_parts projection_parts_columns
  projections quota_limits quota_usage replicas replicated_fetches replicated_merge_tree_settings
  replication_queue scheduler settings settings_changes storage_policies table_engines
  table_functions tables time_zones tokenizers unicode view_refreshes warnings zeros zeros_mt`);

/** The embedded engine's `default` is of another kind, in which any file is a table. */
const DATABASE_ENGINES = words('Atomic Memory Ordinary Replicated Shared');

/** The names of functions are in lower case. */
export interface Catalog {
  refusedFunctions: Set<string>;
  refusedTableFunctions: Set<string>;
  /** Those whose first argument may be the name of a function. */
  higherOrder: Set<string>;
  refusedDatabases: Set<string>;
}

interface FunctionRow {
  name: string;
  alias_to: string;
  categories: string;
  is_aggregate: number;
  /** `System` unless an administrator defined it. */
  origin?: string;
  /** An older server does not say. */
  higher_order?: number | null;
}

export async function readCatalog(client: ClickHouseClient): Promise<Catalog> {
  const [functions, others] = await Promise.all([
    select<FunctionRow>(
      client,
      `SELECT name, alias_to, categories, is_aggregate, COLUMNS('^(name|origin|higher_order)$') EXCEPT name
       FROM system.functions`,
    ),
    select<{ name: string; engine: string | null }>(
      client,
      `SELECT name, engine FROM system.databases
       UNION ALL SELECT name, NULL FROM system.table_functions`,
    ),
  ]);
  const byName = new Map(functions.map((row) => [row.name, row]));
  const functionsThat = (test: (row: FunctionRow) => boolean): Set<string> =>
    lowerCase(functions.filter((row) => test(byName.get(row.alias_to) ?? row)));
  return {
    refusedFunctions: functionsThat((row) => !isAllowed(row)),
    higherOrder: functionsThat((row) => !row.is_aggregate && row.higher_order !== 0),
    refusedTableFunctions: lowerCase(
      others.filter(({ name, engine }) => engine === null && !TABLE_FUNCTIONS.has(name)),
    ),
    refusedDatabases: new Set(
      others.flatMap(({ name, engine }) => (engine && !DATABASE_ENGINES.has(engine) ? name : [])),
    ),
  };
}

export function isAllowed({ name, categories, is_aggregate, origin }: FunctionRow): boolean {
  if (is_aggregate || CATEGORIES.has(categories) || FUNCTIONS.has(name)) return true;
  return ['', 'Unknown'].includes(categories) && origin === 'System' && !REACHING.test(name);
}

const lowerCase = (rows: { name: string }[]): Set<string> =>
  new Set(rows.map(({ name }) => name.toLowerCase()));
