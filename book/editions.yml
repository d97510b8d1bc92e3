# One entry per directory of chapters/. `tooltips` translates what the theme leaves in English.
es:
  name: Español
  locale: es
  title: Campos de Markov y máquinas de Boltzmann
  description: >-
    Un libro ejecutable que enseña campos aleatorios de Markov, muestreo de Gibbs y
    campo medio limpiando imágenes binarias.
  strings:
    chapters: Capítulos
    appendices: Apéndices
    contents: Índice
    downloads: Descargas
    notebook: Cuaderno de Jupyter
    wheel: Paquete de Python
    pdf: Libro en PDF
    print_note: >-
      El laboratorio, la referencia de la biblioteca y los cuadernos están en la edición web,
      que se abre con «make serve». Aquí, cada animación se imprime como una serie de fotogramas.
    attachment: El archivo {} va adjunto a este PDF, y está en el directorio code/ del repositorio.
    search: Buscar en el libro
    result_count: "Resultados: {}"
    no_results: No hay resultados. Prueba con menos palabras o consulta el glosario.
    scroll_hint: ↔ Desliza para ver el resto
    show_code: Mostrar el código
    hide_code: Ocultar el código
    figure: Figura %s
    exercise: Ejercicio %s
    solution: Solución del ejercicio {}
    title_brackets: " ({})"
    difficulty: Dificultad {} de 3
    references: Referencias
    function: función
    derived_in: sección que la deduce
    footer: Texto y código bajo licencia MIT.
    setup: |-
      **Cómo ejecutar este cuaderno.** Descarga `{wheel}`, que contiene el código y los datos, con el enlace «{link}» de la página del capítulo, y guárdalo junto al cuaderno. Después, en ese directorio y en un entorno virtual de Python 3.15 o posterior, ejecuta:

      {commands}

      Los listados son de lectura; las celdas importan ese mismo código. Las soluciones están plegadas.
  tooltips:
    Main: Principal
    Page: En esta página
    Color mode: Tema
    System Settings: Sistema
    Toggle primary sidebar: Mostrar u ocultar el índice
    Toggle secondary sidebar: Mostrar u ocultar las secciones
    Link to this equation: Enlace a esta ecuación
    Link to this heading: Enlace a esta sección
    Link to this image: Enlace a esta figura
    Link to this definition: Enlace a esta definición
    Link to this term: Enlace a este término
zh:
  name: 简体中文
  locale: zh_CN
  title: 马尔可夫随机场与玻尔兹曼机
  description: 一本可以运行的教科书：通过二值图像去噪，学习马尔可夫随机场、吉布斯采样与平均场方法。
  strings:
    chapters: 正文
    appendices: 附录
    contents: 目录
    downloads: 下载
    notebook: Jupyter 笔记本
    wheel: Python 软件包
    pdf: 全书 PDF
    print_note: 实验室、库参考和笔记本见网页版，运行 make serve 即可打开。在本 PDF 中，每段动画都印成一组画面。
    attachment: 文件 {} 是本 PDF 的附件，也可以在代码仓库的 code/ 目录中找到。
    search: 搜索本书
    result_count: 显示 {} 条结果
    no_results: 没有找到结果。请减少关键词，或查阅术语表。
    scroll_hint: ↔ 左右滑动查看其余部分
    show_code: 显示代码
    hide_code: 隐藏代码
    figure: 图 %s
    exercise: 习题 %s
    solution: 习题 {} 的解答
    title_brackets: （{}）
    difficulty: 难度 {} 级，共 3 级
    references: 参考文献
    function: 函数
    derived_in: 推导所在的节
    footer: 文字与代码均采用 MIT 许可证。
    setup: |-
      **如何运行本笔记本**：在本章网页顶部点击“{link}”，下载包含代码和数据的 `{wheel}`，与本笔记本放在同一目录。然后进入该目录，在 Python 3.15 或更高版本的虚拟环境中执行：

      {commands}

      文中的代码清单仅供阅读，各单元格导入的正是同一份代码。习题的解答已折叠。
  tooltips:
    Main: 正文
    Page: 本页目录
    Color mode: 颜色主题
    System Settings: 跟随系统
    Toggle primary sidebar: 展开或收起全书目录
    Toggle secondary sidebar: 展开或收起本页目录
    Link to this equation: 此公式的链接
    Link to this heading: 此节的链接
    Link to this image: 此图的链接
    Link to this definition: 此定义的链接
    Link to this term: 此术语的链接
