// Each repeat is bounded, and what can fail after a long run starts only where a word does. So no
// text takes more than a few steps a character.

/** For a prefix that other words may end in. In JSON, a line begins after the letter of `\n`, and a shell's default after `:-`. */
const word = (prefix: string): string =>
  String.raw`${prefix}(?<=(?:^|[^\w-]|:-|\\[nrt]|%[\dA-F]{2})${prefix})`;

const ALNUM = '[A-Za-z0-9]';
const URL_SAFE = String.raw`[\w-]`;

/** Keys that can be told by their shape alone, as regular expressions. */
export const TOKEN_FORMATS: Record<string, string[]> = {
  onpolicy: [`${word('opk_')}${URL_SAFE}{20,200}`],
  anthropic: [`sk-ant-${URL_SAFE}{20,300}`],
  openai: [`${word('sk-')}(?:(?:proj|svcacct|admin|or|live)-${URL_SAFE}{20,300}|${ALNUM}{20,300})`],
  hugging_face: [`${word('hf_')}${ALNUM}{30,60}`],
  groq: [`gsk_${ALNUM}{40,80}`],
  aws: [`${word('A[KS]IA')}[A-Z0-9]{16}(?!${ALNUM})`],
  google: [
    `${word('AIza')}${URL_SAFE}{35,40}`,
    `GOCSPX-${URL_SAFE}{24,40}`,
    String.raw`ya29\.[\w.-]{30,2048}`,
  ],
  github: [`gh[opsru]_${ALNUM}{30,255}`, String.raw`github_pat_\w{30,255}`],
  gitlab: [String.raw`gl(?:pat|ptt|rt|dt)-[\w.-]{19,300}\w`],
  npm: [`npm_${ALNUM}{36,60}`],
  pypi: [`pypi-AgE${URL_SAFE}{50,1000}`],
  docker: [`dckr_[po]at_${URL_SAFE}{24,60}`],
  slack: [
    String.raw`(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,250}`,
    String.raw`hooks\.slack\.com/(?:services|workflows)/T[\w/]{24,100}`,
  ],
  stripe: [`${word('[sr]k_')}(?:live|test)_${ALNUM}{16,250}`, `whsec_${ALNUM}{24,100}`],
  sendgrid: [String.raw`SG\.${URL_SAFE}{22}\.${URL_SAFE}{43}`],
  shopify: [String.raw`shp(?:at|ca|pa|ss)_[\da-f]{32}`],
  digitalocean: [String.raw`do[opr]_v1_[\da-f]{64}`],
  databricks: [String.raw`${word('dapi')}[\da-f]{32}`],
  grafana: [String.raw`glsa_${ALNUM}{32}_[\da-f]{8}`],
  linear: [`lin_api_${ALNUM}{40}`],
  vault: [String.raw`hv[sbr]\.${URL_SAFE}{24,500}`],
  age: ['AGE-SECRET-KEY-1[A-Z0-9]{58}'],
  jwt: [
    String.raw`${word('eyJ')}${URL_SAFE}{8,8192}\.ey${URL_SAFE}{8,32768}(?:\.${URL_SAFE}{1,2048})?`,
  ],
};
